// Release builds static archives of trilha, and their checksums. From the
// repository's root, at the tag that is to name them:
//
//	go run ./internal/release [-out dist] [linux/amd64 ...]
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	out := flag.String("out", "dist", "the `folder` for the archives")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = allTargets
	}
	if err := release(*out, targets); err != nil {
		log.Fatal(err)
	}
}

func release(out string, targets []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		name, archive, err := build(target)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func build(target string) (name string, archive []byte, err error) {
	dir, err := os.MkdirTemp("", "trilha-release-")
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	system, arch, _ := strings.Cut(target, "/")
	binary, suffix, pack := filepath.Join(dir, "trilha"), ".tar.gz", packTar
	if system == "windows" {
		binary, suffix, pack = binary+".exe", ".zip", packZip
	}
	// Go names the version after the tag or commit, and says so if the tree has changes.
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", binary, "./cmd/trilha")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, err
	}
	info, infoErr := buildinfo.ReadFile(binary)
	licence, licenceErr := os.ReadFile("LICENSE")
	if err := errors.Join(infoErr, licenceErr, os.WriteFile(filepath.Join(dir, "LICENSE"), licence, 0o644)); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(dir))
	return fmt.Sprintf("trilha_%s_%s_%s%s", info.Main.Version, system, arch, suffix), packed.Bytes(), err
}

func packTar(to *bytes.Buffer, files fs.FS) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(to *bytes.Buffer, files fs.FS) error {
	archive := zip.NewWriter(to)
	return errors.Join(archive.AddFS(files), archive.Close())
}
