from django.urls import include, path

urlpatterns = [
    path("account/", include("nebula_review.accounts.urls")),
    path("api/v1/", include("nebula_review.api.urls")),
    path("", include("nebula_review.projects.urls")),
    path("", include("nebula_review.reviews.urls")),
    path("", include("nebula_review.deploys.urls")),
]
