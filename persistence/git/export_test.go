package git

var StampsFromOurClock = stampsFromOurClock
