//go:build linux

package main

import (
	"fmt"
	"log"
	"time"
)

// rankTopics times hours of posts, from a backlog in Kafka to their top ten. An hour is progress only once its list
// has been checked, so duplicates are not work.
func rankTopics(e entry) (measurements, error) {
	posts, err := sharedBacklog()
	if err != nil {
		return nil, err
	}
	f := measurements{}
	return f, onCluster(e, "trending", posts.broker.Addr+"/"+postsTopic, func(c *cluster) error {
		if _, err := c.awaitWorkers(); err != nil {
			return err
		}
		defer c.profileAfter(e.warmUpTime(), "trending")()
		hour, duplicates := 0, int64(0)
		f[postRate], err = sampleRates(func() (float64, time.Time, error) {
			if hour == len(posts.hours)-1 { // No later post closes the last hour.
				return 0, time.Time{}, fmt.Errorf("the backlog of %d hours is too short for this rate: raise -backlog", len(posts.hours))
			}
			top, err := c.results(10)
			if err != nil {
				return 0, time.Time{}, err
			}
			extra, err := checkTop(top, posts.hours[hour], e.exactlyOnce())
			if err != nil {
				return 0, time.Time{}, fmt.Errorf("hour %d: %w", hour, err)
			}
			hour++
			duplicates += extra
			return postsPerHour / 1e6, top[9].arrived, nil
		}, time.Now().Add(e.warmUpTime()), steady)
		log.Printf("  the lists of %d hours are right, with %d duplicates in their counts", hour, duplicates)
		return err
	})
}

func (r *referee) results(n int) (all []message, err error) {
	all = make([]message, n)
	for i := range all {
		if all[i], err = r.result(); err != nil {
			return nil, err
		}
	}
	return all, nil
}
