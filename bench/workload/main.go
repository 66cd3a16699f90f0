// Workload keeps two threads busy in deep, varied stacks, for the benchmark to record.
package main

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"
)

type node struct {
	Name     string
	Children []node
}

func tree(depth int) node {
	n := node{Name: time.Now().String()}
	for range min(depth, 3) {
		n.Children = append(n.Children, tree(depth-1))
	}
	return n
}

var times = regexp.MustCompile(`\d+:\d+:\d+`)

func round(out io.Writer) error {
	text, err := json.Marshal(tree(6))
	if err != nil {
		return err
	}
	slices.Sort(times.FindAllString(string(text), -1))
	packed := gzip.NewWriter(out)
	if _, err := packed.Write(text); err != nil {
		return err
	}
	if err := packed.Close(); err != nil {
		return err
	}
	return json.Unmarshal(text, new(node))
}

func main() {
	duration := flag.Duration("for", time.Second, "how long to run")
	flag.Parse()
	out, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		log.Fatal(err)
	}
	end := time.Now().Add(*duration)
	var threads sync.WaitGroup
	for range 2 {
		threads.Go(func() {
			for time.Now().Before(end) {
				if err := round(out); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	threads.Wait()
}
