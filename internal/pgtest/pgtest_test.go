package pgtest

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestADatabaseSurvivesACrashAndItsOwnerIsNoSuperuser(t *testing.T) {
	cluster := NewCluster(t)
	db := cluster.NewDatabase(t)
	Exec(t, db.URL, "CREATE TABLE kept AS SELECT rolsuper FROM pg_roles WHERE rolname = current_user")
	cluster.Stop(t)
	if _, err := pgx.Connect(t.Context(), db.URL); err == nil {
		t.Fatal("a stopped server answers")
	}
	cluster.Start(t)
	var isSuperuser bool
	must(t, Connect(t, db.SuperuserURL).QueryRow(t.Context(), "TABLE kept").Scan(&isSuperuser))
	if isSuperuser {
		t.Error("the owner is a superuser")
	}
}
