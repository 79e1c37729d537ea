package registry;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.List;
import javax.enterprise.context.ApplicationScoped;
import javax.enterprise.inject.Produces;

/** The registry does not start without a list of the settings that may change while it runs. */
@ApplicationScoped
public class NoDynamicSettings {
    @Produces
    DynamicConfigPropertyList none() {
        return new DynamicConfigPropertyList(List.of());
    }
}
