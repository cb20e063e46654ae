// Package rules holds the tests of those rules in CONTRIBUTING.md that the linter cannot check.
// They read the source of the whole module.
package rules
