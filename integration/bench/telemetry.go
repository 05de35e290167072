package main

func telemetry(*lab) []figure { return nil }
