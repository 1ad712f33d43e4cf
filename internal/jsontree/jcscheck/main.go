// Command jcscheck compares canonical JSON with the test files of RFC 8785,
// which are not part of this repository. It takes a folder that has input/ and
// output/, such as testdata in github.com/cyberphone/json-canonicalization.
package main

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: jcscheck DIR")
	}
	inputs, _ := filepath.Glob(filepath.Join(os.Args[1], "input", "*.json"))
	if len(inputs) == 0 {
		log.Fatalf("%s has no input/*.json", os.Args[1])
	}
	for _, input := range inputs {
		if err := check(input, filepath.Join(os.Args[1], "output", filepath.Base(input))); err != nil {
			log.Fatalf("%s: %v", input, err)
		}
	}
	fmt.Printf("%d files agree, number literals aside\n", len(inputs))
}

func check(inputFile, outputFile string) error {
	input, inputErr := os.ReadFile(inputFile)
	want, outputErr := os.ReadFile(outputFile)
	if err := errors.Join(inputErr, outputErr); err != nil {
		return err
	}
	tree, err := jsontree.Parse(input)
	if err != nil {
		return err
	}
	if err := respellNumbers(&tree); err != nil {
		return err
	}
	if got := tree.AppendCanonical(nil); !bytes.Equal(got, want) {
		return fmt.Errorf("got %s, want %s", got, want)
	}
	return nil
}

// respellNumbers does the one thing that the RFC asks for and Trilha does not.
func respellNumbers(n *jsontree.Node) error {
	if n.Kind == jsontree.Number {
		number := jsontext.Value(n.Text)
		err := number.Canonicalize()
		n.Text = string(number)
		return err
	}
	for i := range n.Items {
		if err := respellNumbers(&n.Items[i]); err != nil {
			return err
		}
	}
	return nil
}
