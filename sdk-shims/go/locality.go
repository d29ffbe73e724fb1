package tiebeam

import (
	"flag"
	"net"
	"os"
	"strings"
)

// requireLocalJob fails if Beam's flags show that the job would need a private worker pool from
// another machine, or after this program has ended.
func requireLocalJob() error {
	var obstacle string
	advice := "Choose workers that the runner starts, with --tiebeam_environment=process or " +
		"docker; or run `tiebeam serve` beside the runner's workers and name it in --tiebeam_address"
	switch {
	case strings.Contains(strings.ToLower(flagValue("runner")), "dataflow"):
		obstacle = "Dataflow runs the job on other machines"
		advice = "Dataflow starts workers only from container images: use " +
			"--tiebeam_environment=docker and --tiebeam_image"
	case !isLocal(flagValue("endpoint")):
		obstacle = "--endpoint names another machine"
	case flagValue("async") == "true":
		obstacle = "--async lets the job run without this program"
	default:
		return nil
	}
	return errorf("a private Tiebeam service runs workers only for local jobs that this program "+
		"waits for, and %s. %s", obstacle, advice)
}

// flagValue is empty if the program does not link the package that defines the flag.
func flagValue(name string) string {
	if found := flag.Lookup(name); found != nil {
		return found.Value.String()
	}
	return ""
}

func isLocal(endpoint string) bool {
	host, _, err := net.SplitHostPort(endpoint)
	if err != nil {
		host = endpoint
	}
	own, _ := os.Hostname()
	return host == "" || host == "localhost" || host == "unix" || strings.EqualFold(host, own) ||
		net.ParseIP(host).IsLoopback()
}
