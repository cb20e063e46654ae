package supervisor

import (
	"net/http"
	"net/http/httputil"
	"os"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/slotdir"
)

// handler serves the logs and metrics, and forwards package inspect's requests to the workers.
func (s *Supervisor) handler() http.Handler {
	client := web.NewClient(s.config.Security)
	mux := http.NewServeMux()
	s.monitor().Mount(mux)
	mux.Handle("/v1/logs", s.logs.handler())
	mux.Handle("GET /v1/workers/{id}/{what}", web.Handler(func(w http.ResponseWriter, r *http.Request) (err error) {
		if r.PathValue("what") == "profile" { // A profile slows the worker down.
			if err := security.Need(r.Context(), security.Admin); err != nil {
				return err
			}
		}
		addr := s.addrOf(r.PathValue("id"))
		if addr == "" {
			return web.Errorf(http.StatusServiceUnavailable, "it is not running")
		}
		(&httputil.ReverseProxy{
			Transport: client,
			Rewrite: func(p *httputil.ProxyRequest) {
				p.Out.URL.Scheme = "http"
				p.Out.URL.Host, p.Out.Host = addr, addr
				p.Out.Header = http.Header{}
			},
			ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
				err = web.Errorf(http.StatusBadGateway, "it does not answer: %v", cause)
			},
		}).ServeHTTP(w, r)
		return err
	}))
	return web.Admit(s.config.Security, security.View, mux)
}

func (s *Supervisor) addrOf(worker string) string {
	for _, k := range s.keepers {
		if k.snapshot().order.Worker == worker {
			addr, _ := os.ReadFile(k.dir.Path(slotdir.Inspect))
			return string(addr)
		}
	}
	return ""
}
