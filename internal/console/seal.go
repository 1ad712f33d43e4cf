package console

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A sealer encrypts what the console hands to a browser and needs back: sessions,
// and the parameters of every link. So a URL shows no personal data, and any
// server with the same keys can open it.
type sealer struct {
	main *trail.Trail
	// tag tells apart the cookies of servers on one host, which browsers do not do by port.
	tag string
}

// What is sealed for one purpose does not open for another.
const (
	forLink       = "link"
	forSession    = "session"
	forInvitation = "invitation"
	forSSO        = "sso"
	forReturn     = "return"
)

func newSealer(main *trail.Trail) sealer {
	origin := sha256.Sum256([]byte(main.Head().Origin))
	return sealer{main, hex.EncodeToString(origin[:4])}
}

// aead follows the signing key, so that one which has been replaced forges no session.
func (s sealer) aead() cipher.AEAD {
	aead, _ := chacha20poly1305.NewX(s.main.DeriveKey("console")) // The key has the right size.
	return aead
}

func (s sealer) seal(purpose string, value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // The console's own values all have an encoding.
	}
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	rand.Read(nonce)
	return base64.RawURLEncoding.EncodeToString(s.aead().Seal(nonce, nonce, data, []byte(purpose)))
}

func (s sealer) open[T any](purpose, sealed string) (value T, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if size := chacha20poly1305.NonceSizeX; err == nil && len(data) > size {
		data, err = s.aead().Open(nil, data[:size], data[size:], []byte(purpose))
		ok = err == nil && json.Unmarshal(data, &value) == nil
	}
	return value, ok
}

// link returns the address of a page with params.
func (s sealer) link(page string, params url.Values) string {
	if len(params) == 0 {
		return Root + page
	}
	return Root + page + "?s=" + s.seal(forLink, params.Encode())
}

// linkTo takes names and values in turn.
func (s sealer) linkTo(page string, pairs ...string) string { return s.link(page, with(nil, pairs...)) }

// with returns a copy of params with names set to values, or without those whose value is empty.
func with(params url.Values, pairs ...string) url.Values {
	changed := url.Values{}
	for name, values := range params {
		changed[name] = values
	}
	for i := 0; i < len(pairs); i += 2 {
		if changed.Del(pairs[i]); pairs[i+1] != "" {
			changed.Set(pairs[i], pairs[i+1])
		}
	}
	return changed
}

var errBrokenLink = refusal.New(refusal.Malformed, "the link is cut short, is another server's, or is older than the signing key; ask for it again")

func (s sealer) openLink(sealed string) (url.Values, error) {
	query, ok := s.open[string](forLink, sealed)
	if !ok && sealed != "" {
		return url.Values{}, errBrokenLink
	}
	return url.ParseQuery(query)
}

// cookie is sent when another site links here, so that a shared link opens, and never with its forms.
func (c *call) cookie(name string) *http.Cookie {
	cookie := &http.Cookie{Name: "trilha-" + name + "-" + c.sealer.tag, Path: Root, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.IsEncrypted {
		cookie.Name, cookie.Path, cookie.Secure = "__Host-"+cookie.Name, "/", true
	}
	return cookie
}

// setCookie takes a life of zero for as long as the browser is open, and below that to delete it.
func (c *call) setCookie(name, value string, life time.Duration) {
	cookie := c.cookie(name)
	cookie.Value, cookie.MaxAge = value, int(life.Seconds())
	http.SetCookie(c.w, cookie)
}

func (c *call) readCookie(name string) string {
	if cookie, err := c.r.Cookie(c.cookie(name).Name); err == nil {
		return cookie.Value
	}
	return ""
}
