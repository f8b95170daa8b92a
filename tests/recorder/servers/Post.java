import java.net.HttpURLConnection;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Posts "hello" to a URL with one of the JDK's two clients, and prints the answer. */
public class Post {
    public static void main(String[] arguments) throws Exception {
        URI uri = URI.create(arguments[1]);
        if (arguments[0].equals("HttpClient")) {
            var request = HttpRequest.newBuilder(uri).POST(HttpRequest.BodyPublishers.ofString("hello"));
            var client = HttpClient.newHttpClient();
            System.out.print(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
        } else {
            var connection = (HttpURLConnection) uri.toURL().openConnection();
            connection.setDoOutput(true);
            connection.getOutputStream().write("hello".getBytes());
            System.out.print(new String(connection.getInputStream().readAllBytes()));
        }
    }
}
