package bngram

// cluster joins the two most similar clusters until no two are similar enough.
// The bursts come best first. So do the clusters, and each starts with its best burst.
func cluster(bursts []burst, least float64) [][]burst {
	clusters, similar := make([][]burst, len(bursts)), make([][]float64, len(bursts))
	for i, b := range bursts {
		clusters[i], similar[i] = []burst{b}, make([]float64, len(bursts))
		for j, other := range bursts[:i] {
			similar[i][j] = float64(shared(b.posts, other.posts)) / float64(min(len(b.posts), len(other.posts)))
			similar[j][i] = similar[i][j]
		}
	}
	for {
		keep, drop, best := closest(clusters, similar)
		if best < least {
			break
		}
		kept, dropped := float64(len(clusters[keep])), float64(len(clusters[drop]))
		for i := range clusters {
			similar[keep][i] = (kept*similar[keep][i] + dropped*similar[drop][i]) / (kept + dropped)
			similar[i][keep] = similar[keep][i]
		}
		clusters[keep], clusters[drop] = append(clusters[keep], clusters[drop]...), nil
	}
	var result [][]burst
	for _, c := range clusters {
		if c != nil {
			result = append(result, c)
		}
	}
	return result
}

// closest returns the two most similar clusters, the earlier one first. Their
// similarity is negative if only one is left.
func closest(clusters [][]burst, similar [][]float64) (first, second int, best float64) {
	best = -1
	for i := range clusters {
		if clusters[i] == nil {
			continue
		}
		for j := range i {
			if similar[i][j] > best && clusters[j] != nil {
				first, second, best = j, i, similar[i][j]
			}
		}
	}
	return first, second, best
}

// shared counts the members of both sorted lists.
func shared(a, b []int) (n int) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, n = a[1:], b[1:], n+1
		}
	}
	return n
}
