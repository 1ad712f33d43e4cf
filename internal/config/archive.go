package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/trilha-audit/trilha/internal/archive"
)

// Archive is the locked bucket that every trail's log goes to. Without a URL there is none.
type Archive struct {
	archive.Settings
	// Every is the least time between two segments, unless one is full.
	Every time.Duration
}

var archiveVariables = []string{"TRILHA_ARCHIVE_URL"}

func (a *Archive) keys(dir string) map[string]setter {
	return map[string]setter{"archive": section(map[string]setter{
		"url": text(&a.URL), "region": text(&a.Region), "access_key": text(&a.AccessKey), "secret_key_file": contentsIn(dir, &a.SecretKey),
		"every": scalar(func(value string) (err error) {
			if a.Every, err = time.ParseDuration(value); err != nil || a.Every < time.Second {
				return errors.New("expected a second or more, such as 10s or 5m")
			}
			return nil
		}),
	})}
}

// applyEnvironment lets the file's credentials win, since AWS's variables may be there for another program.
func (a *Archive) applyEnvironment(env environment) {
	a.URL, a.Region = cmp.Or(env["TRILHA_ARCHIVE_URL"], a.URL), cmp.Or(a.Region, env["AWS_REGION"])
	if a.AccessKey == "" && a.SecretKey == "" {
		a.AccessKey, a.SecretKey, a.SessionToken = env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], env["AWS_SESSION_TOKEN"]
	}
}

// Open returns nil if there is no archive.
func (a Archive) Open() (*archive.Bucket, error) {
	if a.URL == "" {
		return nil, nil
	}
	bucket, err := archive.Open(a.Settings)
	if err != nil {
		return nil, fmt.Errorf("archive.url or TRILHA_ARCHIVE_URL: %w", err)
	}
	return bucket, nil
}
