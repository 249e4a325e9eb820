"""The memory as MCP tools, for any transport: `server.build` takes a way to get each caller's memory."""
