package config

// Machine is what the operator grants to state machines. A machine file cannot set it.
type Machine struct {
	PassEnv []string      `json:"pass_env" is:"variable" doc:"Environment variables that a tool state may ask for."`
	Notify  MachineNotify `json:"notify"`
}

// MachineNotify tells the user about a machine.
type MachineNotify struct {
	OnEvent []string `json:"on_event" doc:"A command, as an argument list, run for each notify of a machine and at its end."`
}
