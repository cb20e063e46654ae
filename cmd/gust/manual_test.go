package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/core/config"
)

var (
	shellBlock = regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	mention    = regexp.MustCompile("`gust ([^`\n]+)`")
	invocation = regexp.MustCompile(`(?m)(?:^\$? *|[|&(] *)gust (.*)`)
	shellWord  = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s)])+`)
)

func readPage(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// settledRoot is the root as launch.Execute runs it, without the "submit" that gives way to gust's own.
func settledRoot() *cobra.Command {
	root := rootCommand()
	for _, cmd := range slices.Clone(root.Commands()) {
		if cmd.Name() == "submit" && cmd.GroupID == "" {
			root.RemoveCommand(cmd)
		}
	}
	return root
}

func TestTheManualsCommandLinesAreAccepted(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	lines, mentions := 0, 0
	for _, page := range append(pages, "README.md", "README.zh-CN.md") {
		page = strings.TrimPrefix(page, "../../")
		text := readPage(t, page)
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			lines += checkScript(t, page, block[1])
		}
		for _, m := range mention.FindAllStringSubmatch(text, -1) {
			mentions++
			if err := checkMention(strings.Fields(m[1])); err != nil {
				t.Errorf("%s: %s: %v", page, m[0], err)
			}
		}
	}
	if lines < 50 || mentions < 50 {
		t.Errorf("found only %d command lines, and %d commands in the text", lines, mentions)
	}
}

func TestEveryCommandHasAnExampleThatIsAccepted(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if !cmd.Hidden && (cmd.Short == "" || !strings.Contains(cmd.Example, " "+cmd.Name())) {
				t.Errorf("%s has no help, or no example of itself", cmd.CommandPath())
			}
			checkScript(t, "the help of "+cmd.CommandPath(), cmd.Example)
			visit(cmd)
		}
	}
	visit(settledRoot())
}

func TestWrongCommandLinesAreNoticed(t *testing.T) {
	for _, line := range []string{"lst", "list --jsn", "describe", "tap a b -n many", "list -c nimbus.seed=a", "submit trending -- --folow"} {
		if checkLine(strings.Fields(line)) == nil {
			t.Errorf("gust %s passed", line)
		}
	}
	for _, words := range []string{"lst", "logs NAME [-z]"} {
		if checkMention(strings.Fields(words)) == nil {
			t.Errorf("the mention of gust %s passed", words)
		}
	}
}

// checkScript checks each use of gust in some shell text, and counts them.
func checkScript(t *testing.T, origin, script string) int {
	found := invocation.FindAllStringSubmatch(script, -1)
	for _, m := range found {
		var args []string
		for _, word := range shellWord.FindAllString(m[1], -1) {
			if strings.ContainsAny(word[:1], "#|&<>") {
				break
			}
			args = append(args, strings.Trim(word, `'"`))
		}
		if err := checkLine(args); err != nil {
			t.Errorf("%s: gust %s: %v", origin, m[1], err)
		}
	}
	return len(found)
}

// checkLine does what cobra does before it runs a command, and checks the settings too.
func checkLine(args []string) error {
	cmd, args, err := settledRoot().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	args = cmd.Flags().Args()
	overrides, _ := cmd.Flags().GetStringArray("set")
	settings, loadErr := config.Load("", overrides)
	warnings, checkErr := config.Check(settings)
	if len(warnings) > 0 {
		return errors.New(warnings[0])
	}
	if err := errors.Join(loadErr, checkErr, cmd.ValidateArgs(args)); err != nil {
		return err
	}
	if cmd.Name() == "submit" && slices.Contains(applications(cmd), args[0]) {
		return checkLine(append([]string{"run"}, args...))
	}
	return nil
}

// checkMention checks a command within a sentence, which may have placeholders and
// lack arguments: only its name and its flags must exist.
func checkMention(words []string) error {
	cmd, words, err := settledRoot().Find(words)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	for _, word := range words {
		flag, _, _ := strings.Cut(strings.Trim(word, "[]…"), "=")
		switch {
		case flag == "--":
			return nil
		case strings.HasPrefix(flag, "--") && cmd.Flags().Lookup(flag[2:]) == nil,
			len(flag) == 2 && flag[0] == '-' && cmd.Flags().ShorthandLookup(flag[1:]) == nil:
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), flag)
		}
	}
	return nil
}
