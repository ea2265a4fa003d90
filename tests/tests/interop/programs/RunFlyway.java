import org.flywaydb.core.Flyway;

/** Runs the migrations in a folder, and prints how many there were. */
public class RunFlyway {
    public static void main(String[] arguments) {
        var flyway = Flyway.configure()
            .dataSource(arguments[0], arguments[1], arguments[2])
            .locations("filesystem:" + arguments[3])
            .load();
        System.out.println("[" + flyway.migrate().migrationsExecuted + "]");
    }
}
