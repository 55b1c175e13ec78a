//! Throw-away desktops, fixture apps and an MCP client for deskrein's tests, demo and benchmark.
