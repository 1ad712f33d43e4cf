package jsontree

// CompareKeys is the order of an object's keys in canonical JSON.
func CompareKeys(a, b string) int { return compareKeys(a, b) }
