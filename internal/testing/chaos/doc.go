// Package chaos holds the test that "make chaos" runs: a cluster of three hosts in
// network namespaces, put through a seeded schedule of faults and then checked.
//
// The test runs itself again in new network, mount and process namespaces, so no
// packet, mount or signal of it can reach anything else, and all ends with it.
package chaos
