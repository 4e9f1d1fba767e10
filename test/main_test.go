// The black-box tests of the library, a file for each topic. The files whose
// names begin with harness hold what they share.

package claypoole_test

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}
