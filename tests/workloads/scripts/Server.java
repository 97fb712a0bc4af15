// An HTTP server and its clients. usage: java Server.java SECONDS. It prints when each round ends.
// "java Server.java serve" has no clients. It prints an address, and ends with its input.

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

public class Server {
    record Order(int number, String customer, double price) {}

    static final List<Order> orders =
        IntStream.range(0, 600)
            .mapToObj(number -> new Order(number, "customer " + number % 37, number * 7 % 101))
            .toList();

    static String render(int lowest) {
        Map<String, List<Order>> byCustomer =
            orders.stream()
                .filter(order -> order.price() >= lowest)
                .sorted(Comparator.comparingDouble(Order::price))
                .collect(Collectors.groupingBy(Order::customer, TreeMap::new, Collectors.toList()));
        return byCustomer.entrySet().stream()
            .map(entry -> String.format("<li>%s: %.2f</li>", entry.getKey().replaceAll("\\s", "&nbsp;"),
                                        entry.getValue().stream().mapToDouble(Order::price).sum()))
            .collect(Collectors.joining("\n"));
    }

    static void answer(HttpExchange exchange) throws IOException {
        int lowest = Integer.parseInt(exchange.getRequestURI().getQuery());
        byte[] page = render(lowest).getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, page.length);
        exchange.getResponseBody().write(page);
        exchange.close();
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", Server::answer);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();

        String start = "http://127.0.0.1:" + server.getAddress().getPort() + "/?";
        if (arguments[0].equals("serve")) {
            System.out.println(start + 10);
            System.in.readAllBytes();
            System.exit(0);
        }

        long stop = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        while (System.nanoTime() < stop) {
            for (int lowest = 0; lowest < 20; lowest++) {
                URL url = URI.create(start + lowest).toURL();
                try (InputStream in = url.openStream()) {
                    in.readAllBytes();
                }
            }
            System.out.println(System.nanoTime() / 1e9);
        }
        System.exit(0);
    }
}
