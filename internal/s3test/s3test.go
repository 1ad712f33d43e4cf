// Package s3test gives tests a real S3 server with Object Lock: SeaweedFS, on
// free loopback ports and with its telemetry off. However the test binary ends,
// the server is stopped and its folder deleted.
package s3test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/pgtest"
)

// A Server is one SeaweedFS process. Its Client is an administrator's.
type Server struct {
	*minio.Client
	secret   string
	janitor  *exec.Cmd
	lifeline io.Closer
}

const accessKey, region = "test", "us-east-1"

// The shell waits until the test binary's end of a pipe closes. SeaweedFS takes half a minute to stop by itself.
const script = `dir=$1; shift; "$@" >"$dir/log" 2>&1 & read _; kill -9 $!; wait; rm -rf "$dir"`

// Start runs the program weed.
func Start(weed string) (_ *Server, err error) {
	dir, err := os.MkdirTemp("", "s3test")
	if err != nil {
		return nil, err
	}
	args := []string{
		"-c", script, "sh", dir, weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-volume.max=2000", "-master.volumeSizeLimitMB=512", "-s3", "-s3.port.iceberg=0",
		"-s3.localSocket=" + filepath.Join(dir, "s3.sock"), "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
	}
	flags := []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	ports, err := freePorts(len(flags))
	if err != nil {
		return nil, err
	}
	for i, flag := range flags {
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
	}
	s := &Server{secret: rand.Text(), janitor: exec.Command("/bin/sh", args...)}
	s.janitor.Dir, s.janitor.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	s.janitor.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + s.secret, "AWS_EC2_METADATA_DISABLED=true"}
	s.Client, err = minio.New(fmt.Sprint("127.0.0.1:", ports[0]), &minio.Options{Creds: credentials.NewStaticV4(accessKey, s.secret, ""), Region: region, MaxRetries: 1})
	if err == nil {
		s.lifeline, err = s.janitor.StdinPipe()
	}
	if err == nil {
		err = s.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := s.await(); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log")) // It may not have got so far.
		s.Stop()
		return nil, fmt.Errorf("SeaweedFS did not start: %w\n%s", err, log)
	}
	return s, nil
}

// freePorts holds them all at once, so that they differ.
func freePorts(n int) (ports []int, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// await returns once an object can be stored.
func (s *Server) await() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		_ = s.MakeBucket(ctx, "ready", minio.MakeBucketOptions{}) // It may be there from the last try.
		if _, err = s.PutObject(ctx, "ready", "ready", strings.NewReader("ready"), 5, minio.PutObjectOptions{}); err == nil {
			return nil
		}
	}
	return err
}

// Stop ends the server, and deletes its folder.
func (s *Server) Stop() {
	_ = s.lifeline.Close() // The janitor does the rest, and has nobody to report to.
	_ = s.janitor.Wait()
}

// A Bucket is new and empty.
type Bucket struct {
	*minio.Client
	Name     string
	Settings archive.Settings
}

// NewBucket creates one, which lasts as long as the server.
func (s *Server) NewBucket(withLock bool) (Bucket, error) {
	name := "b" + strings.ToLower(rand.Text()[:12])
	settings := archive.Settings{URL: s.EndpointURL().String() + "/" + name + "/audit", AccessKey: accessKey, SecretKey: s.secret}
	return Bucket{s.Client, name, settings}, s.MakeBucket(context.Background(), name, minio.MakeBucketOptions{ObjectLocking: withLock})
}

var shared struct {
	sync.Once
	server *Server
	err    error
}

// New creates a bucket in the server that all tests of the binary share.
func New(t testing.TB, withLock bool) Bucket {
	t.Helper()
	weed := pgtest.Program(t, "weed")
	shared.Do(func() { shared.server, shared.err = Start(weed) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	bucket, err := shared.server.NewBucket(withLock)
	if err != nil {
		t.Fatal(err)
	}
	return bucket
}

// Environ returns the variables that give a command the bucket as its archive.
func (b Bucket) Environ() []string {
	return []string{"TRILHA_ARCHIVE_URL=" + b.Settings.URL, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + b.Settings.SecretKey}
}

// Versions returns all that the bucket has, delete markers too.
func (b Bucket) Versions(t testing.TB) (all []minio.ObjectInfo) {
	t.Helper()
	for o := range b.ListObjectsIter(t.Context(), b.Name, minio.ListObjectsOptions{WithVersions: true, Recursive: true}) {
		if o.Err != nil {
			t.Fatal(o.Err)
		}
		all = append(all, o)
	}
	return all
}
