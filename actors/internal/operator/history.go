package operator

import "github.com/troupe-agent/troupe/supervisor"

func (d Desk) routeHistory(supervisor.Routes) {}
