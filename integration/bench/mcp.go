package main

func mcpServers(*lab) []figure { return nil }
