package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/core/security"
)

func certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certs DIR [NAME --role ROLE]",
		Short: "Make or renew the certificates and tokens that secure a cluster",
		Long: `Make or renew the certificates and tokens that secure a cluster.

With only DIR, it writes DIR/cluster for the daemons and DIR/admin for you. With a
NAME, it writes DIR/NAME. Give a process its folder with the setting security.dir.

The first run also makes DIR/authority. Whoever has that can sign anything: keep
it off the cluster's machines.

Roles:
  admin           submit and change topologies, view, and call every function
  view            read metrics, settings, logs and pages
  call:FUNCTION   call that function; call:* is for all
  cluster         be a daemon or a worker`,
		Example: `  gust certs certs --host gust.example.com
  gust certs certs newsroom --role view --role call:trending`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 || cmd.Flags().Changed("role") != (len(args) == 2) {
				return errors.New("give a folder, and for another identity its name and --role")
			}
			return nil
		},
	}
	roles := cmd.Flags().StringSlice("role", nil, "what NAME may do; may be repeated")
	hosts := cmd.Flags().StringSlice("host", nil, "a `name` or address by which browsers and curl reach the cluster; may be repeated")
	days := cmd.Flags().Int("days", 365, "expire after `N` days")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *days < 1 || *days > 3650 {
			return errors.New("--days must be from 1 to 3650")
		}
		all := []security.Identity{
			{Name: "cluster", Roles: []security.Role{security.Cluster}, Hosts: *hosts},
			{Name: "admin", Roles: []security.Role{security.Admin}},
		}
		if len(args) == 2 {
			all = []security.Identity{{Name: args[1], Hosts: *hosts}}
			for _, role := range *roles {
				all[0].Roles = append(all[0].Roles, security.Role(role))
			}
		}
		for _, who := range all {
			who.Life = time.Duration(*days) * 24 * time.Hour
			folder, err := security.Issue(args[0], who)
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintln(cmd.OutOrStdout(), folder)
		}
		return nil
	}
	return cmd
}
