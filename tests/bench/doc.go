// Package bench measures the real piezo binary at fleet scale, beside its peers,
// and tries its limits under caps on memory and time. Run the measurements with
// "make bench"; each fails if it misses its target.
package bench
