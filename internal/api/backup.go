package api

import (
	"net/http"

	"github.com/trilha-audit/trilha/internal/access"
)

func backupRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/v1/backup", id: "backup", summary: "Stream every trail's log and vault, without keys, as an admin of main",
		needs: &access.BackUp, gives: mediaTypes{zipType}, handle: (*call).backup,
	}}
}

func (c *call) backup() error {
	return c.backend.Backup(c.r.Context(), c.session, c.download(zipType, "trilha-backup.zip"))
}
