package core

// A Layout is a running topology's graph, for components that describe it to
// something else, such as a child process.
type Layout struct {
	// Config holds every key that [Task.Config] knows.
	Config map[string]any
	// Transient says that the task is a transient spout, or is downstream of one.
	Transient bool
	// Streams lists each component's streams, by the component's id. Each list ends with [DeadLetters].
	Streams       map[string][]Stream
	Subscriptions []Subscription
}

// A Subscription is a bolt's input from a stream.
type Subscription struct {
	Bolt, Source, Stream string
	// Grouping is the grouping's name in snake case, such as "local_or_shuffle".
	Grouping string
	// Fields are the fields that the grouping uses.
	Fields []string
}

// Layout returns the graph as this task sees it. Do not modify what it refers to.
func (t *Task) Layout() Layout {
	l := Layout{Config: t.t.Plan.Config(t.t.Node), Transient: t.t.Node.Transient, Streams: map[string][]Stream{}}
	for _, n := range t.t.Plan.Nodes {
		for _, s := range n.Streams {
			stream := Stream{Name: s.Name, Direct: s.Direct}
			for _, f := range s.Fields {
				stream.Fields = append(stream.Fields, Field(f))
			}
			l.Streams[n.ID] = append(l.Streams[n.ID], stream)
		}
		for _, in := range n.Inputs {
			l.Subscriptions = append(l.Subscriptions, Subscription{n.ID, in.Source, in.Stream, in.Grouping.Kind.String(), in.Grouping.Fields})
		}
	}
	return l
}
