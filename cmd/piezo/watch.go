package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/rack/watch"
)

func (a *app) watchCommand() *cobra.Command {
	var address, certFile, keyFile string
	var options watch.Options
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show booting machines on a web page, and save their facts",
		Long: `Collect the state, plan and facts of machines whose boot media were made with
--watch, and show them on a web page. Installs work even if this server is down.`,
		Example: `  piezo watch
  piezo watch --listen :8443 --tls-cert watch.crt --tls-key watch.key`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Overdue <= 0 {
				return usage("--overdue must be longer than zero, such as 45m")
			}
			listener, scheme, err := listen(address, certFile, keyFile)
			if err != nil {
				return err
			}
			defer func() { _ = listener.Close() }()
			options.Log = a.log
			server, err := watch.Open(options)
			if err != nil {
				return usage("%v", err)
			}
			if bound, ok := listener.Addr().(*net.TCPAddr); ok && bound.IP.IsLoopback() {
				a.log.Info().Msg("only this machine can connect; use --listen :8080 to accept reports from booting machines")
			} else if scheme == "http" {
				a.log.Warn().Msg("the token and the reports are sent unencrypted; to encrypt them, give --tls-cert and --tls-key")
			}
			if _, err := fmt.Fprintf(a.stdout, "page   %s://%s/\ntoken  %s\n", scheme, listener.Addr(), server.TokenFile); err != nil {
				return err
			}
			return server.Serve(cmd.Context(), listener)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8080", "the `address` to listen on; :PORT for every interface")
	flags.StringVar(&options.Dir, "dir", "piezo-watch", "the `folder` for reports and facts")
	flags.StringVar(&options.TokenFile, "token-file", "", "`file` with the token that machines send (default: a new one, kept in --dir)")
	flags.DurationVar(&options.Overdue, "overdue", 30*time.Minute, "with install.confirm, the `time` after its reboot at which a machine that has not reported is overdue")
	flags.StringVar(&certFile, "tls-cert", "", "`file` with the server's certificate chain")
	flags.StringVar(&keyFile, "tls-key", "", "`file` with the certificate's private key")
	return cmd
}

func listen(address, certFile, keyFile string) (_ net.Listener, scheme string, err error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, "", usage("--listen %s is not an address; write HOST:PORT or :PORT", address)
	}
	if certFile == "" && keyFile == "" {
		listener, err := net.Listen("tcp", address)
		return listener, "http", err
	}
	if certFile == "" || keyFile == "" {
		return nil, "", usage("TLS needs a certificate and its key; give both --tls-cert and --tls-key")
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, "", usage("%v; give --tls-cert and --tls-key a matching pair of PEM files", err)
	}
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}})
	return listener, "https", err
}
