package postgres

import (
	"testing"

	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

type engine struct {
	*Store
	t *testing.T
}

func (e *engine) Restart() {
	must(e.t, e.Close())
	e.Store = open(e.t, e.opts)
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Engine { return &engine{open(t, Options{URL: pgtest.New(t).URL}), t} })
	storetest.Run(t, func(t *testing.T) storetest.Engine {
		s := open(t, Options{URL: pgtest.New(t).URL, VaultURL: pgtest.New(t).URL})
		t.Log(s.Audit(t.Context()))
		must(t, s.Ready(t.Context()))
		must(t, s.purge(t.Context(), true))
		return &engine{s, t}
	})
}
