// Package graph is the made-up social graph of the race's reach function. It is a
// formula, so that no system's store is being measured. Calls.java has the same one.
package graph

import "strconv"

var people = func() (names [2003]string) {
	for i := range names {
		names[i] = "user" + strconv.Itoa(i)
	}
	return names
}()

// Posters returns the ten people who posted a URL.
func Posters(url string) []string { return linked(url, 10) }

// Followers returns a user's hundred followers.
func Followers(user string) []string { return linked(user, 100) }

func linked(from string, count int) []string {
	seed := 0
	for _, c := range from {
		seed = (31*seed + int(c)) & 0xffff // This is the low 16 bits of Java's String.hashCode.
	}
	links := make([]string, count)
	for i := range links {
		links[i] = people[(seed+i*(seed%89+1))%len(people)]
	}
	return links
}
