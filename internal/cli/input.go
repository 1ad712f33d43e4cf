package cli

import (
	"context"
	"fmt"
	"io"
	"os"
)

// open opens a file of what, or standard input if path is -.
func (a *app) open(path, what string) (_ io.Reader, closeInput func(), err error) {
	if path == "-" {
		return a.stdin, func() {}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; give a file of %s, or - for standard input", err, what)
	}
	closeInput = func() { _ = file.Close() }
	if info, err := file.Stat(); err == nil && info.IsDir() {
		closeInput()
		return nil, nil, fmt.Errorf("%s is a folder; give one file of %s, or - for standard input", path, what)
	}
	return file, closeInput, nil
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// interruptible lets Ctrl-C end a wait for input.
func interruptible(ctx context.Context, input io.Reader) io.Reader {
	return &pipeReader{ctx: ctx, source: input, onStall: func() error { return nil }}
}
