// Package archive keeps a trail's log, never its vault, in an S3 bucket with
// Object Lock, and reads it back. It trusts nothing in the bucket but what the
// trail's key has signed, and reads every version of an object, so whoever can
// write there can neither hide a record nor add one.
package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/trilha-audit/trilha/internal/loopback"
)

// Settings say where a bucket is. Only these credentials are ever used: no file
// is searched, and no cloud's metadata service is asked.
type Settings struct {
	// URL is https://HOST/BUCKET, and may go on with a prefix.
	URL string
	// Region is asked of the server if it is empty.
	Region                             string
	AccessKey, SecretKey, SessionToken string
}

// A Bucket is safe for concurrent use.
type Bucket struct {
	client       *minio.Client
	name, prefix string
}

// requestTimeout covers the largest object on a slow line.
const requestTimeout = 5 * time.Minute

var errURL = errors.New("the archive's address must be like https://s3.sa-east-1.amazonaws.com/BUCKET, with a prefix after it if you like, and no password or query")

// Open checks the settings, and makes no request. Its errors repeat none of them.
func Open(s Settings) (*Bucket, error) {
	address, err := url.Parse(s.URL)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.User != nil || address.RawQuery+address.Fragment != "" {
		return nil, errURL
	}
	if address.Scheme == "http" && !loopback.Is(address.Hostname()) {
		return nil, errors.New("the archive's address must start with https://, unless it is on this machine")
	}
	name, prefix, _ := strings.Cut(strings.Trim(address.Path, "/")+"/", "/")
	if s3utils.CheckValidBucketName(name) != nil {
		return nil, errURL
	}
	if s.AccessKey == "" || s.SecretKey == "" {
		return nil, errors.New("the archive needs credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	transport, err := minio.DefaultTransport(address.Scheme == "https")
	if err != nil {
		return nil, err
	}
	client, err := minio.New(address.Host, &minio.Options{
		Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, s.SessionToken), Secure: address.Scheme == "https", Region: s.Region, MaxRetries: 3,
		Transport: timed{&http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}},
	})
	if err != nil {
		return nil, errURL
	}
	return &Bucket{client, name, prefix}, nil
}

// timed limits each request with its body, each page of a listing too.
type timed struct{ *http.Client }

func (t timed) RoundTrip(r *http.Request) (*http.Response, error) { return t.Do(r) }

// ErrNoLock is a bucket from which an administrator could delete.
var ErrNoLock = errors.New("the archive needs a bucket that was created with Object Lock")

// CheckLock returns ErrNoLock if the server says so, and another error if it does not say.
func (b *Bucket) CheckLock(ctx context.Context) error {
	state, _, _, _, err := b.client.GetObjectLockConfig(ctx, b.name)
	switch code := minio.ToErrorResponse(err).Code; {
	case code == minio.NoSuchBucket:
		return fmt.Errorf("%w, and there is no bucket %s", ErrNoLock, b.name)
	case code == "ObjectLockConfigurationNotFoundError", code == minio.NotImplemented, err == nil && state != "Enabled":
		return fmt.Errorf("%w, and the bucket %s has none", ErrNoLock, b.name)
	}
	return b.explain("read the lock's configuration", err)
}

func (b *Bucket) explain(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s in the bucket %s: %w", step, b.name, err)
}

// A version is one of those that an object has had.
type version struct {
	key, id string
	size    int64
	written time.Time
}

// versions yields, in order of key, those under prefix from the key after on. A delete marker is none.
func (b *Bucket) versions(ctx context.Context, prefix, after string) iter.Seq2[version, error] {
	return func(yield func(version, error) bool) {
		var err error
		for o := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, StartAfter: after, WithVersions: true, Recursive: true}) {
			if err = o.Err; err != nil {
				break
			}
			if !o.IsDeleteMarker && !yield(version{o.Key, o.VersionID, o.Size, o.LastModified}, nil) {
				return
			}
		}
		// A listing that is cancelled ends as if it were whole.
		if err = cmp.Or(err, ctx.Err()); err != nil {
			yield(version{}, b.explain("list the versions", err))
		}
	}
}

func (b *Bucket) get(ctx context.Context, v version) ([]byte, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, v.key, minio.GetObjectOptions{VersionID: v.id})
	if err != nil {
		return nil, b.explain("read "+v.key, err)
	}
	data := make([]byte, v.size)
	_, err = io.ReadFull(body, data)
	return data, b.explain("read "+v.key, errors.Join(err, body.Close()))
}

// put reads the lock back, since a server may ignore what it does not support.
func (b *Bucket) put(ctx context.Context, key string, data []byte, until time.Time) error {
	info, err := b.client.PutObject(ctx, b.name, key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{
		ContentType: "application/gzip", Mode: minio.Compliance, RetainUntilDate: until, SendContentMd5: true, DisableMultipart: true,
	})
	if err != nil {
		return b.explain("write "+key, err)
	}
	locked, err := b.lockOf(ctx, version{key: key, id: info.VersionID})
	if err == nil && locked.Before(until) {
		err = fmt.Errorf("%w, and the bucket %s did not lock what was written", ErrNoLock, b.name)
	}
	return err
}

// lockOf returns the time until which nobody can delete v, or zero. A lock in
// governance mode is none, since an administrator can lift it.
func (b *Bucket) lockOf(ctx context.Context, v version) (time.Time, error) {
	mode, until, err := b.client.GetObjectRetention(ctx, b.name, v.key, v.id)
	switch code := minio.ToErrorResponse(err).Code; {
	case code == "NoSuchObjectLockConfiguration", code == "ObjectLockConfigurationNotFoundError":
		return time.Time{}, nil
	case err != nil || mode == nil || *mode != minio.Compliance || until == nil:
		return time.Time{}, b.explain("read the lock of "+v.key, err)
	}
	return *until, nil
}

func (b *Bucket) lock(ctx context.Context, v version, until time.Time) error {
	err := b.client.PutObjectRetention(ctx, b.name, v.key, minio.PutObjectRetentionOptions{Mode: new(minio.Compliance), RetainUntilDate: &until, VersionID: v.id})
	return b.explain("extend the lock of "+v.key, err)
}
