package render

// Directive is a steer that starts with a slash, as a menu lists it.
type Directive struct{ Name, Help string }

// Directives lists those that a session takes.
func Directives() []Directive {
	return []Directive{
		{"/now", "TEXT: steer, cutting short the call in flight"},
		{"/task", "TEXT: queue a task for after the current work"},
		{"/retire", "ID: drop a task, or the standing goal"},
		{"/standing", "GOAL: set the goal to return to when all else is done"},
		{"/pin", "TEXT: give an instruction that survives every compaction"},
		{"/compact", "[FOCUS]: summarise the conversation now"},
		{"/parallel", "[SPEC --] TASK: have children attempt a task, and keep the best"},
		{"/btw", "QUESTION: ask on the side, without disturbing the run"},
	}
}
