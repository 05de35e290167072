package messages

var (
	Bodies    = bodies
	BodyTypes = bodyTypes
)
