package workload

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
	"uuid"
)

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdef"
	base36    = digits + "abcdefghijklmnopqrstuvwxyz"
	base62    = base36 + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var brasilia = time.FixedZone("", -3*60*60)

// A source draws seeded values.
type source struct{ *rand.Rand }

func newSource(seed, stream uint64) source { return source{rand.New(rand.NewPCG(seed, stream))} }

func (s source) oneIn(n int) bool          { return s.IntN(n) == 0 }
func (s source) between(low, high int) int { return low + s.IntN(high-low+1) }
func (s source) pick(from []string) string { return from[s.IntN(len(from))] }
func (s source) score() float64            { return float64(s.IntN(10_000)) / 10_000 }
func (s source) id(prefix string) string   { return prefix + "_" + s.chars(base62, 16) }

// some returns n different entries of from.
func (s source) some(from []string, n int) []string {
	chosen := make([]string, n)
	for i, j := range s.Perm(len(from))[:n] {
		chosen[i] = from[j]
	}
	return chosen
}

func (s source) chars(alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[s.IntN(len(alphabet))]
	}
	return string(b)
}

func (s source) uuidV4() string { return s.uuid(4, s.Uint64()) }

func (s source) uuidV7(t time.Time) string {
	return s.uuid(7, uint64(t.UnixMilli())<<16|s.Uint64N(1<<16))
}

// uuid lays the bits out itself because the standard constructors take no seed.
func (s source) uuid(version byte, high uint64) string {
	var u uuid.UUID
	binary.BigEndian.PutUint64(u[:8], high)
	binary.BigEndian.PutUint64(u[8:], s.Uint64())
	u[6] = u[6]&0x0f | version<<4
	u[8] = u[8]&0x3f | 0x80
	return u.String()
}

func timestamp(t time.Time) string { return t.In(brasilia).Format("2006-01-02T15:04:05.000Z07:00") }

// money is a number of centavos.
type money int64

// money draws a log-normal amount around the given number of reais.
func (s source) money(median float64) money {
	m := 100 + money(100*median*math.Exp(s.NormFloat64()))
	if s.oneIn(3) {
		m -= m % 100
	}
	return m
}

func (m money) decimal() string { return fmt.Sprintf("%d.%02d", m/100, m%100) }

func (m money) display() string {
	reais, groups := m/100, ""
	for ; reais >= 1000; reais /= 1000 {
		groups = fmt.Sprintf(".%03d", reais%1000) + groups
	}
	return fmt.Sprintf("R$ %d%s,%02d", reais, groups, m%100)
}

// A customer is the same in every event of theirs.
type customer struct {
	id, account, role, segment, cpf, email string
	permissions                            []string
}

func newCustomer(seed, rank uint64) customer {
	s := newSource(seed, rank+1)
	return customer{
		id:          "cli_" + s.chars(base36, 12),
		account:     s.id("acc"),
		role:        s.pick(roles),
		segment:     s.pick(segments),
		cpf:         s.cpf(),
		email:       fmt.Sprintf("%s.%s%d@%s", s.pick(givenNames), s.pick(surnames), rank, s.pick(mailDomains)),
		permissions: s.some(permissions, s.between(2, 4)),
	}
}

func (s source) cpf() string {
	d := []byte(s.chars(digits, 9))
	for range 2 {
		sum := 0
		for i, c := range d {
			sum += int(c-'0') * (len(d) + 1 - i)
		}
		d = append(d, digits[sum*10%11%10])
	}
	return fmt.Sprintf("%s.%s.%s-%s", d[:3], d[3:6], d[6:9], d[9:])
}
