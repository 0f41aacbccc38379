"""All that REST can do can be done in the browser, and the reverse. A route that is not listed here fails."""

from django.contrib.auth.models import AnonymousUser
from django.test import RequestFactory
from drf_spectacular.generators import SchemaGenerator

from console.web.urls import urlpatterns

# Each page route, with the operations that it stands for.
PAGES = {
    # Accounts and organizations
    "home": "getMe listOrganizations",
    "password": "changePassword",
    "account-mail": "updateMe",
    "tokens": "listTokens getToken createToken",
    "token-revoke": "revokeToken",
    "organization-tokens": "listOrganizationTokens getOrganizationToken",
    "organization-shut-out-token": "shutOutToken",
    "organization-service-accounts": "listServiceAccounts createServiceAccount",
    "organization-service-account": "getServiceAccount listServiceAccountTokens createServiceAccountToken",
    "join": "acceptInvitation",
    "new-organization": "createOrganization",
    "organization": "getSummary",
    "organization-settings": "getOrganization updateOrganization",
    "organization-members": "listMembers getMember addMember",
    "member-role": "updateMember updateServiceAccount",
    "member-remove": "removeMember deleteServiceAccount",
    "organization-invitations": "listInvitations getInvitation createInvitation",
    "organization-revoke-invitation": "revokeInvitation",
    "organization-events": "listEvents",
    "organization-audit": "listAuditEvents getAuditEvent",
    "organization-redact": "redact",
    "organization-workers": "getWorkers",
    # Change sets
    "organization-change-sets": "listChangeSets",
    "organization-new-change-set": "openChangeSet",
    "run-propose": "openChangeSet",
    "changeset": "getChangeSet listChangeSetItems listChangeSetGroups listChangesSinceLook recordChangeSetLook "
    "listChangeSetApprovals approveChangeSet withdrawChangeSetApproval listChangeSetChangeRequests "
    "requestChangeSetChanges withdrawChangeSetChangeRequest",
    "changeset-edit": "updateChangeSet",
    "changeset-viewed": "markChangeSetItems",
    "changeset-conversation": "listChangeSetComments",
    "changeset-threads": "addChangeSetComment updateChangeSetComment deleteChangeSetComment",
    "changeset-plan": "listChangeSetPlans planChangeSet",
    "changeset-update": "mergeHeadsIntoChangeSet",
    "changeset-merge": "mergeChangeSet",
    "changeset-close": "closeChangeSet",
    "changeset-reopen": "reopenChangeSet",
    "changeset-revert": "revertChangeSet",
    "item": "getChangeSetItem",
    "item-threads": "addChangeSetComment",
    "item-remove": "removeChangeSetItem",
    "item-settle": "settleChangeSetItem",
    "unit-propose-deletion": "putChangeSetItem",
    # Spaces
    "organization-spaces": "listSpaces",
    "organization-new-space": "createSpace",
    "organization-undelete-space": "undeleteSpace",
    "space": "getSpace listUnits listFolders",
    "space-settings": "updateSpace",
    "organization-pipeline": "getPipeline",
    "space-promote": "promote",
    "organization-start": "surveyRepository setUpSpaces",
    "space-namesakes": "listNamesakes adoptNamesakes",
    "space-delete": "deleteSpace",
    "space-roles": "listSpaceRoles getSpaceRole setSpaceRole",
    "space-clear-role": "clearSpaceRole",
    "organization-groups": "listGroups createGroup",
    "organization-group": "getGroup listGroupMembers getGroupMember addGroupMember",
    "organization-group-settings": "updateGroup",
    "organization-group-delete": "deleteGroup",
    "organization-group-remove": "removeGroupMember",
    "space-group-roles": "listGroupRoles getGroupRole setGroupRole",
    "space-clear-group-role": "clearGroupRole",
    "space-import": "importFiles pushFiles checkFiles",
    "space-export": "exportSpace listFiles",
    # Units
    "space-new-unit": "createUnits",
    "space-new-unit-preview": "checkNewUnit",
    "space-new-unit-attributes": "execute",
    "space-new-unit-try": "execute",
    "space-undelete-unit": "undeleteUnit",
    "unit": "getUnit getData putData",
    "unit-encoding": "putData",
    "unit-preview": "checkText",
    "unit-attributes": "execute",
    "unit-try": "execute",
    "unit-margin": "blameUnit",
    "unit-blame": "blameUnit",
    "revision-blame": "blameUnit",
    "unit-settings": "updateUnit",
    "unit-annotations": "updateUnit",
    "unit-remove-annotation": "updateUnit",
    "unit-delete": "deleteUnit",
    # Many units
    "organization-search": "listOrganizationUnits createFilter updateFilter",
    "organization-functions": "listOrganizationFunctions",
    "organization-new-function": "createSavedFunction trySavedFunction",
    "organization-function": "getSavedFunction listFunctionVersions",
    "organization-function-version": "getFunctionVersion",
    "organization-edit-function": "updateSavedFunction trySavedFunction",
    "organization-delete-function": "deleteSavedFunction",
    "organization-saved": "listFilters getFilter listInvocationLists getInvocationList",
    "rename-filter": "updateFilter",
    "delete-filter": "deleteFilter",
    "rename-invocation-list": "updateInvocationList",
    "delete-invocation-list": "deleteInvocationList",
    "organization-fleet": "listFleet",
    "organization-fleet-export": "exportFleet",
    **dict.fromkeys(
        ["organization-bulk", "space-bulk"],
        "previewBulk labelUnits targetUnits approveUnits deleteUnits upgradeUnits planUnits refreshUnits destroyUnits",
    ),
    **dict.fromkeys(["organization-undelete-units", "space-undelete-units"], "undeleteUnits"),
    # Revisions and reviews
    "organization-reviews": "listReviews",
    "unit-history": "listRevisions",
    "unit-compare": "getDiff",
    "unit-fields": "getFieldChanges",
    "revision-threads": "addComment resolveRevisionThread",
    "revision": "getRevision getStanding listApprovals approve listComments addComment listChangeRequests "
    "requestChanges",
    "revision-plan": "getRevisionPlan planUnit",
    "revision-download": "getRevisionData",
    "revision-withdraw": "withdrawApproval",
    "revision-withdraw-request": "withdrawChangeRequest",
    "revision-restore": "restoreRevision",
    "revision-check": "checkRevision",
    # Triggers
    "organization-policy": "getPolicy",
    "organization-starter-set": "listOrganizationStarterSet turnOnOrganizationStarterSet previewOrganizationStarterSet",
    "space-starter-set": "listStarterSet turnOnStarterSet previewStarterSet",
    **{
        route: operations
        for scope, noun in [("organization", "OrganizationTrigger"), ("space", "Trigger")]
        for route, operations in {
            f"{scope}-triggers": f"list{noun}s",
            f"{scope}-new-trigger": f"create{noun}",
            f"{scope}-trigger": f"get{noun} update{noun}",
            f"{scope}-trigger-units": "openChangeSet startRun",
            f"{scope}-trigger-check": f"check{noun}",
            f"{scope}-trigger-delete": f"delete{noun}",
        }.items()
    },
    # Functions and runs
    "functions": "listFunctions",
    "function": "execute",
    "paths": "getPaths",
    **dict.fromkeys(
        ["organization-new-run", "space-new-run", "unit-new-run"], "startRun createInvocationList updateInvocationList"
    ),
    "organization-runs": "listRuns",
    "run": "getRun listRunResults listRunGroups listRunOperations",
    "run-cancel": "cancelRun",
    "run-leave-out": "commitRun",
    "run-preview-again": "startRun",
    "run-commit": "commitRun",
    "run-revert": "revertRun",
    "run-approve": "approveRun",
    "run-withdraw": "withdrawRunApprovals",
    # Clones and links
    "space-clone": "cloneSpace",
    "space-upgrade": "upgradeSpace",
    "unit-clone": "cloneUnit",
    "unit-upgrade": "upgradeUnit",
    "unit-upgrade-to": "upgradeUnit",
    "unit-upstream": "updateUnit",
    "unit-detach": "detachUnit",
    "unit-lineage": "listClones listConflicts listLinks getLink createLink listNeeds",
    "unit-settle": "settleConflict settleConflicts",
    "run-settle": "settleRunConflicts",
    "unit-unlink": "deleteLink",
    "unit-refill": "fillNeeds",
    # Sources
    "space-sources": "listSources listSourceKinds",
    "space-new-source": "createSource",
    "source": "getSource getChartVersions",
    "source-settings": "updateSource",
    "source-values": "updateSource previewSource",
    "source-preview": "previewSource",
    "source-sync": "syncSource",
    "source-versions": "checkChartVersions",
    "source-delete": "deleteSource",
    # Targets
    "space-health": "reportHealth",
    "space-releases": "listReleases listLiveUnits",
    "space-new-release": "planRelease",
    "space-lift-hold": "liftHold",
    "space-abandon": "abandonLiveUnit",
    "release": "getRelease",
    "release-units": "listReleaseUnits",
    "release-diff": "diffReleases",
    "release-plan": "planReleaseAgain",
    "release-apply": "applyRelease",
    "release-cancel": "cancelRelease",
    "release-rollback": "rollBackRelease",
    "organization-webhooks": "listWebhooks",
    "organization-new-webhook": "createWebhook",
    "organization-webhook": "getWebhook listDeliveries getDelivery",
    "organization-webhook-settings": "updateWebhook",
    "organization-webhook-rotate": "rotateWebhookSecret",
    "organization-webhook-test": "testWebhook",
    "organization-webhook-delete": "deleteWebhook",
    "organization-webhook-retry": "retryDelivery",
    "space-rules": "listApprovalRules",
    "space-new-rule": "createApprovalRule",
    "space-rule": "getApprovalRule updateApprovalRule",
    "space-rule-delete": "deleteApprovalRule",
    "space-freezes": "listFreezes",
    "space-new-freeze": "createFreeze",
    "space-freeze": "getFreeze updateFreeze",
    "space-freeze-delete": "deleteFreeze",
    "space-targets": "listTargets listProviders",
    "space-new-target": "createTarget",
    "target": "getTarget updateTarget",
    "target-schemas": "getTargetSchemas",
    "target-state": "getTargetState",
    "target-state-import": "importTargetState",
    "target-state-export": "exportTargetState",
    "target-test": "testTarget",
    "target-delete": "deleteTarget",
    "target-discover": "discover listDiscovered importResources",
    "target-import": "importResources",
    "unit-live": "getLive",
    "unit-target": "updateUnit",
    "unit-plan": "planUnit",
    "unit-refresh": "refreshUnit",
    "unit-destroy": "destroyUnit",
    "unit-adopt": "adoptDrift",
    "unit-abandon": "abandonUnit",
    "unit-resume": "resumeUnit",
    "space-plan": "planUnits",
    "space-refresh": "refreshUnits",
    "run-apply": "applyUnit applyUnits destroyUnit destroyUnits",
    "run-plan": "planUnit planUnits",
}
# These only start and end a browser's session, for which REST has tokens.
SESSION_PAGES = {"sign-in", "sign-out", "sign-on-name", "sign-in-link", "account-sign-on"}


def operations(*methods):
    paths = SchemaGenerator().get_schema(public=True)["paths"].values()
    return {each["operationId"] for path in paths for method, each in path.items() if method in methods}


def listed(routes):
    return {operation for route in routes for operation in PAGES[route].split()}


def writing_routes():
    request = RequestFactory().post("/")
    request.user, request.session = AnonymousUser(), {}
    others = (pattern for pattern in urlpatterns if pattern.name not in SESSION_PAGES)
    return {pattern.name for pattern in others if pattern.callback(request).status_code != 405}


def test_each_operation_has_a_page():
    assert listed(PAGES) == operations("get", "post", "put", "patch", "delete")
    assert set(PAGES) - {pattern.name for pattern in urlpatterns} == set()


def test_each_route_that_takes_a_form_has_an_operation():
    assert {route for route in writing_routes() if not PAGES.get(route)} == set()


def test_each_writing_operation_has_a_route_that_takes_a_form():
    assert operations("post", "put", "patch", "delete") - listed(writing_routes() & set(PAGES)) == set()
