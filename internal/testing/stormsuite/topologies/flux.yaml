name: flux
config:
  topology.workers: 2
  topology.message.timeout.secs: 4
components:
  - id: folder
    className: suite.Folder
    constructorArgs: ["${folder}"]
spouts:
  - id: numbers
    className: suite.Numbers
    constructorArgs: [{ref: folder}]
    parallelism: 2
bolts:
  - id: greeter
    className: suite.Greeter
    constructorArgs: [{ref: folder}]
    properties: [{name: greeting, value: hello}]
    configMethods: [{name: multiplyBy, args: [3]}]
    parallelism: 3
streams:
  - from: numbers
    to: greeter
    grouping:
      type: CUSTOM
      customClass: {className: suite.Groupings$Neighbours}
