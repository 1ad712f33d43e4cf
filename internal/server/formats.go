package server

import (
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/store/postgres"
	"github.com/trilha-audit/trilha/proof"
)

// Formats returns the version of each stored format that this program writes. It refuses later ones.
func Formats() map[string]int {
	log, vault := postgres.SchemaVersions()
	return map[string]int{"bundle": proof.FormatVersion, "data_folder": embedded.FormatVersion, "postgres_log": log, "postgres_vault": vault}
}
