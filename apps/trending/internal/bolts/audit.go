package bolts

import (
	"encoding/json"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/core"
)

// An auditLog keeps every change that moderators have made, whatever the retention.
type auditLog struct {
	task    *core.Task
	actions *core.Table[[]byte] // actions holds each change as JSON, keyed by its number. Numbers start at 1.
	count   *core.State[int64]
}

func openAuditLog(t *core.Task) *auditLog {
	return &auditLog{t, core.OpenTable(t, core.StateSpec[[]byte]{Name: "actions"}), core.OpenState(t, core.StateSpec[int64]{Name: "action_count"})}
}

// add logs a change. If the change erases something, add also redacts it from the earlier actions.
func (a *auditLog) add(c moderation.Change, erased moderation.Group) error {
	if !c.Erase.IsEmpty() {
		if err := a.redact(erased); err != nil {
			return err
		}
	}
	count, _ := a.count.Get()
	a.count.Set(count + 1)
	c, _ = c.ForAudit().Redact(erased)
	return a.store(minuteKey(count+1), c)
}

func (a *auditLog) store(subkey string, c moderation.Change) error {
	stored, err := json.Marshal(c)
	a.actions.Set(subkey, stored)
	return err
}

func (a *auditLog) redact(erased moderation.Group) error {
	a.task.Scrub()
	for subkey, stored := range a.actions.Scan("", "") {
		var c moderation.Change
		if err := json.Unmarshal(stored, &c); err != nil {
			return err
		}
		c, redacted := c.Redact(erased)
		if !redacted {
			continue
		}
		if err := a.store(subkey, c); err != nil {
			return err
		}
	}
	return nil
}

// AuditQuery asks for the N newest actions, or the N before the number Before if that is not zero.
type AuditQuery struct{ N, Before int64 }

// An Action is a change, with its number in the audit log.
type Action struct {
	Number int64
	Change moderation.Change
}

// page returns the newest action first.
func (a *auditLog) page(q AuditQuery) (actions []Action, _ error) {
	count, _ := a.count.Get()
	if q.Before == 0 || q.Before > count {
		q.Before = count + 1
	}
	for subkey, stored := range a.actions.Scan(minuteKey(q.Before-q.N), minuteKey(q.Before)) {
		action := Action{Number: keyMinute(subkey)}
		if err := json.Unmarshal(stored, &action.Change); err != nil {
			return nil, err
		}
		actions = append(actions, action)
	}
	slices.Reverse(actions)
	return actions, nil
}
