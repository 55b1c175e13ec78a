# What the conformance suite cannot check here, for protocol 2025-11-25.
server:
  # These call the suite's own sample tools, such as test_simple_text.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - tools-call-audio
  - tools-call-elicitation
  - tools-call-embedded-resource
  - tools-call-error
  - tools-call-image
  - tools-call-mixed-content
  - tools-call-sampling
  - tools-call-simple-text
  - tools-call-with-logging
  - tools-call-with-progress
  # These need its sample prompts and resources. deskrein declares and has none.
  - completion-complete
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - prompts-list
  - resources-list
  - resources-read-binary
  - resources-read-text
  - resources-subscribe
  - resources-templates-read
  - resources-unsubscribe
