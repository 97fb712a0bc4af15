// An HTTP server. It prints an address to ask for, and ends with its input.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sort"
)

func answer(response http.ResponseWriter, _ *http.Request) {
	customers := make([]string, 600)
	for number := range customers {
		customers[number] = fmt.Sprint("customer ", number*7%101)
	}
	sort.Strings(customers)
	json.NewEncoder(response).Encode(customers)
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, http.HandlerFunc(answer))
	fmt.Printf("http://%s/\n", listener.Addr())
	io.Copy(io.Discard, os.Stdin)
}
