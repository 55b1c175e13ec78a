//! An MCP server that lets an agent see and operate a desktop.

fn main() {}
