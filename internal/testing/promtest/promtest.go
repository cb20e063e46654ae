// Package promtest reads /metrics with Prometheus's own parser, for tests.
package promtest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Get returns the body of a response, which must have status 200.
func Get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// Check compares sums of series with what is wanted. A key is a metric's name and
// some LABEL=VALUE, with spaces between. A key that selects nothing is an error.
func Check(text string, want map[string]float64) (faults error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return err
	}
	var samples model.Vector
	for _, family := range families {
		some, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		samples, faults = append(samples, some...), errors.Join(faults, err)
	}
	for selector, value := range want {
		sum, series := 0.0, 0
		for _, sample := range samples {
			if selects(model.MetricNameLabel+"="+selector, sample.Metric) {
				sum, series = sum+float64(sample.Value), series+1
			}
		}
		if sum != value || series == 0 {
			faults = errors.Join(faults, fmt.Errorf("%q is %v in %d series, want %v", selector, sum, series, value))
		}
	}
	return faults
}

func selects(selector string, labels model.Metric) bool {
	for pair := range strings.SplitSeq(selector, " ") {
		if name, value, _ := strings.Cut(pair, "="); string(labels[model.LabelName(name)]) != value {
			return false
		}
	}
	return true
}
