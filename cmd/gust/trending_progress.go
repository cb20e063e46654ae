package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showProgress shows how many bytes have been read.
func showProgress(progress func() (done, total int64)) (stop func()) {
	return showBar(progress, progressbar.OptionShowBytes(true))
}

// showSteps shows how many steps of some work are done.
func showSteps(work string, progress func() (done, total int64)) (stop func()) {
	return showBar(progress, progressbar.OptionSetDescription(work))
}

// showBar draws a progress bar on a terminal, until stop removes it. Work that ends quickly gets no bar.
func showBar(progress func() (done, total int64), label progressbar.Option) (stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		var bar *progressbar.ProgressBar
		for wait := 500 * time.Millisecond; ; wait = 100 * time.Millisecond {
			select {
			case <-stopped:
				if bar != nil {
					_ = bar.Clear()
				}
				return
			case <-time.After(wait):
			}
			if done, total := progress(); done < total {
				if bar == nil {
					bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), label)
				}
				bar.ChangeMax64(total)
				_ = bar.Set64(done)
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}
