# The folder "store" holds open windows whose aggregates have no event times. Commit
# 3b9b770 wrote it: "gust run t.yaml --data-dir ." on the file "in", and then Ctrl-C.
config: {topology.guarantee: exactly-once}
vars: {follow: true}
spouts:
  - {id: in, use: file-source, path: in, follow: "${follow}"}
bolts:
  - {id: csv, use: csv, from: in, fields: [at, name, page], types: {at: unix}}
  - {id: timed, use: event-time, from: csv, time: at, delay: 1h}
  - {id: sessions, use: window, from: timed, by: name, time: at, gap: 10s, aggregates: {n: count, f: first(page), l: last(page)}}
  - {id: sliding, use: window, from: timed, by: name, time: at, size: 2m, slide: 1m, aggregates: {n: count, f: first(page), l: last(page)}}
  - {id: out, use: file-sink, from: [sessions, sliding], path: out, parallelism: 1, fields: [name, n, f, l], format: csv}
