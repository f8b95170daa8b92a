// Posts "hello" to a URL with the default transport, and prints the answer.
package main

import (
	"io"
	"net/http"
	"os"
	"strings"
)

func main() {
	answer, err := http.Post(os.Args[1], "text/plain", strings.NewReader("hello"))
	if err != nil {
		panic(err)
	}
	io.Copy(os.Stdout, answer.Body)
}
