package nimbus

import (
	"strings"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// roles says who may make each call. A call that is not listed is only for the cluster's own members.
func roles() map[string]security.Role {
	roles := map[string]security.Role{}
	for _, method := range []string{"gustLeader", "gustList", "gustJob", "gustDescribeTopology", "gustDeadLetters", "isTopologyNameAllowed", "getBlobMeta", "listBlobs"} {
		roles[method] = security.View
	}
	for method := range storm.NewNimbusProcessor(nil).ProcessorMap() {
		if strings.HasPrefix(method, "get") {
			roles[method] = security.View
		}
	}
	for _, method := range []string{
		"beginFileUpload", "uploadChunk", "finishFileUpload", "submitTopology", "submitTopologyWithOpts",
		"killTopology", "killTopologyWithOpts", "activate", "deactivate", "rebalance",
		"beginCreateBlob", "uploadBlobChunk", "finishBlobUpload", "cancelBlobUpload", "deleteBlob", "createStateInZookeeper",
		"beginBlobDownload", "beginUpdateBlob", "setBlobMeta",
		"gustSubmit", "gustRebalance", "gustKill", "gustSetActive", "gustRemoveState", "gustDrain", "gustExport", "gustImport",
		"gustCheckpointMeta", "gustReplayDeadLetters",
		"gustRead", // gustRead needs a handle from one of the calls that open a download.
	} {
		roles[method] = security.Admin
	}
	return roles
}

// serves lets a standby answer only the calls by which clients find the leader.
func (n *Nimbus) serves(method string) (err error) {
	if method != "gustLeader" && method != "getLeader" && method != "getNimbusConf" {
		_, err = n.leading()
	}
	return err
}

// redacted returns a topology without anything that looks like a secret, for callers with the view role.
func redacted(t spec.Topology) spec.Topology {
	t = java.Redacted(t)
	t.Config = redactedConfig(t.Config)
	components := make([]spec.Component, len(t.Components))
	for i, c := range t.Components {
		c.Config, c.Args = redactedConfig(c.Config), redactedArgs(c.Args)
		if c.Shell != nil {
			c.Shell = &spec.Shell{Command: config.ConcealArgs(c.Shell.Command), Env: config.Values{"": c.Shell.Env}.Concealed()[""].(map[string]string), State: c.Shell.State}
		}
		components[i] = c
	}
	t.Components = components
	return t
}

func redactedConfig(c spec.Config) spec.Config { return spec.Config(config.Values(c).Concealed()) }

// redactedArgs looks inside an argument that is a JSON object, as a registered component's options are.
func redactedArgs(args spec.Args) (shown spec.Args) {
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			var options spec.Config
			arg = config.ConcealArgs([]string{text})[0]
			if options.UnmarshalJSON([]byte(text)) == nil {
				arg, _ = jsonText(options) // The options were just decoded from JSON, so they always encode.
			}
		}
		shown = append(shown, arg)
	}
	return shown
}
