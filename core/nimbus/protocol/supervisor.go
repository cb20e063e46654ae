package protocol

// A SupervisorReport is a Supervisor's heartbeat.
type SupervisorReport struct {
	ID       string // ID stays the same after a restart.
	Host     string // Host is where others reach this machine's workers.
	Ports    []int  // Ports has one port for each slot.
	Addr     string // Addr is the address of the Supervisor's own service, if it has one.
	Platform string
	// Processes has an entry for each order, and for each process that has lost
	// its order and has yet to exit.
	Processes []Process
	// Cached lists the SHA256 of each of [Orders.Prefetch] that is on disk.
	Cached []string

	// The client fills in the rest.
	UptimeSecs int
	StoreToken string // StoreToken is the token that this machine reads in the blob store.
	StoreError string // StoreError is why it cannot read the token.

	// Java says that the machine can run Java components, and otherwise JavaProblem says why not.
	Java        bool
	JavaProblem string
}

// A Process is what has become of an [Order].
type Process struct {
	Worker string
	PID    int // PID is 0 while no process runs.
	// Crashes counts failures in a row: exits that nobody asked for, and failures
	// to fetch or to launch. A minute of running sets it back to 0.
	Crashes int
	Error   string // Error is the cause of the last failure.
}

// Orders are all that a Supervisor should run. It stops whatever else it has.
type Orders struct {
	Workers []Order
	// Prefetch is code that is about to be needed.
	Prefetch []Code

	// Only the client uses the rest.
	Version    string
	Store      string // Store is the blob store's location.
	StoreToken string
}

// An Order asks for one worker process. It never changes: for other code, or to
// end a hung process, the port gets an order with another Worker.
type Order struct {
	Worker   string // Worker is an id that is never reused. The process reports under it.
	Port     int
	Topology string // Topology is the topology's id.
	Name     string
	Launch   Launch
	Env      map[string]string // Env is the setting topology.environment.
}

// Launch says what a topology's worker processes are.
type Launch struct {
	Program Code     `json:"program"` // A zero Program means the Supervisor's own gust.
	Archive Code     `json:"archive"` // Archive is a zip file, or zero.
	Args    []string `json:"args"`    // Args are the arguments as submitted.
	Dir     string   `json:"dir"`     // Dir is the submitter's working directory.
	// Jars follow Archive on the class path of Java components.
	Jars []Code `json:"jars,omitempty"`
}

// Code names a stored file by its content.
type Code struct {
	SHA256 string `json:"sha256"` // in hexadecimal
	Size   int64  `json:"size"`
}

// TokenBlob holds [Orders.StoreToken], by which a machine knows that it shares
// Nimbus's blob store.
const TokenBlob = "token"
