package config

// Cluster says how this machine reaches others. With no etcd, nothing of it is in use.
type Cluster struct {
	Etcd            []string `json:"etcd" doc:"The client URLs of etcd, which keeps the list of workers."`
	Name            string   `json:"name" default:"troupe" doc:"The cluster's name, which sets it apart from others in the same etcd."`
	Certificates    string   `json:"certificates" doc:"This node's directory from troupe cluster init."`
	Host            string   `json:"host" doc:"The IP address to listen on, which other nodes dial. By default, the one that reaches etcd."`
	Port            int      `json:"port" default:"0" min:"0" max:"65535" doc:"A worker's port; 0 takes any."`
	CoordinatorPort int      `json:"coordinator_port" default:"0" min:"0" max:"65535" doc:"The port at which workers answer this machine as a coordinator; 0 takes any."`
	Slots           int      `json:"slots" default:"4" min:"1" max:"1024" doc:"How many children this worker runs at once."`
	LeaseS          float64  `json:"lease_s" default:"10" min:"1" max:"3600" doc:"Seconds after which this worker stops a child whose coordinator has gone quiet."`
	WaitS           float64  `json:"wait_s" default:"120" min:"0" max:"86400" doc:"Seconds that a child waits while no worker answers, before it ends."`
}
