package submit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/slotdir"
)

// A Go topology is known only to its program. So to submit one, the program is
// run once with its arguments and this variable, which names a folder. It reads a
// [Question] there, builds the topology, writes an [Answer] and ends.
const env = "GUST_SUBMIT"

const questionName, answerName = "question.json", "answer.json"

// A Question passes the submitter's own flags to the program.
type Question struct {
	Name                string
	Settings, Overrides spec.Config
	// Check asks the program to call [CheckState]. Only it knows its states' types and its migrations.
	Check bool
}

// An Answer is a topology, with the settings from the program's own flags over
// those of the question.
type Answer struct {
	Topology            spec.Topology
	Settings, Overrides spec.Config
	// Refusal is why the topology cannot take over the stored state, or "".
	Refusal string
}

// asking is read and removed from the environment before main runs, so that no child of the program inherits it.
var asking = func() slotdir.Dir {
	defer func() { _ = os.Unsetenv(env) }()
	return slotdir.Dir(os.Getenv(env))
}()

// Asked returns the question that this process was started to answer, or nil.
func Asked() (q *Question, err error) {
	if asking != "" {
		err = asking.Read(questionName, &q)
	}
	return q, err
}

// Reply answers the question.
func Reply(a Answer) error { return asking.Write(answerName, a) }

// ask runs a program for its topology. What the program prints goes to log.
func ask(ctx context.Context, program string, args []string, q Question, log io.Writer) (a Answer, err error) {
	if err := checkProgram(program); err != nil {
		return a, err
	}
	temp, err := os.MkdirTemp("", "gust-submit-")
	if err != nil {
		return a, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	dir := slotdir.Dir(temp)
	if err := dir.Write(questionName, q); err != nil {
		return a, err
	}
	if program, err = filepath.Abs(program); err != nil {
		return a, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env+"="+temp), log, log
	if err := cmd.Run(); err != nil {
		return a, fmt.Errorf("nothing was submitted: %s did not build its topology (%w)", filepath.Base(program), err)
	}
	if err = dir.Read(answerName, &a); errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("nothing was submitted: with these arguments, %s runs no topology", filepath.Base(program))
	}
	return a, err
}

// checkProgram refuses a file that is not a Gust program for this platform. A program that is not built
// with Gust would ignore the question, and do its real work on this machine.
func checkProgram(program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	switch platform, err := protocol.Inspect(file); {
	case err != nil:
		return fmt.Errorf("%s cannot be submitted: %w", program, err)
	case platform != protocol.Platform:
		return fmt.Errorf("%s is built for %s, and cannot run here to give its topology: submit a build for %s, and give this one to --worker-binary",
			program, platform, protocol.Platform)
	}
	return nil
}
